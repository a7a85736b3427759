"""The network's definition typed in as it stands: the oracle and the baseline for every fast form."""

import math

import torch
from torch.nn.functional import leaky_relu, one_hot, relu


def unit(module, x, activation=lambda x: leaky_relu(x, 0.2)):
    return activation(module.norm(module.linear(x).flatten(0, -2))).view(*x.shape[:-1], -1)


def direct_layer(layer, config, x, f, neighbours, forced_gates=None):
    if config.pooling:
        cloud = torch.arange(len(x), device=x.device)[:, None, None]
        h = f_j = f[cloud, neighbours]
        if config.position_encoding:
            offset = x[:, :, None] - x[cloud, neighbours]
            p = unit(
                layer.position, torch.cat([offset, offset.norm(dim=3, keepdim=True), f[:, :, None] - f_j], 3)
            )
            h = torch.cat([p, f_j], 3)
        h = unit(layer.edge, h)
        pooled = [(layer.score(h).softmax(2) * h).sum(2)] if config.attention_pooling else []
        pooled += [h.max(2).values] if config.max_pooling else []
        local = unit(layer.pool, torch.cat(pooled, 2))
    else:
        local = unit(layer.pool, f)
    if not config.transformer:
        return local
    d = layer.delta(x) if config.position_embedding else 0
    f_in = f + d
    w = local.sigmoid() if config.gates else 1
    if forced_gates is not None:
        w = torch.where(forced_gates.isnan(), w, forced_gates)
    v = (layer.value(f_in) + d) * w
    f_sa = (layer.query(f_in) @ layer.key(f_in).mT / math.sqrt(32)).softmax(2) @ v
    return local + unit(layer.offset, f_in - f_sa, relu) + f_in


def direct_form(network, x, category, forced_gates=(None, None, None)):
    """(class logits, part logits or None, up or None) from the network's own weights."""
    config, drop = network.config, network.dropout
    neighbours = torch.cdist(x.double(), x.double()).topk(config.k, largest=False).indices
    f = x
    for module in network.embed:
        f = unit(module, f)
    coarse = f.max(1, keepdim=True).values.expand_as(f)
    outputs = []
    for layer, forced in zip(network.layers, forced_gates, strict=True):
        f = direct_layer(layer, config, x, f, neighbours, forced)
        outputs.append(f)
    g = unit(network.lift, torch.cat([coarse, *outputs], 2)).max(1).values
    classes = network.classes[2](drop(unit(network.classes[1], drop(unit(network.classes[0], g)))))
    parts = up = None
    if config.parts:
        c = leaky_relu(network.category(one_hot(category, config.classes).to(x.dtype)), 0.2)
        parts = torch.cat([torch.cat([g, c], 1)[:, None].expand(-1, x.shape[1], -1), *outputs], 2)
        parts = drop(unit(network.parts[1], drop(unit(network.parts[0], parts))))
        parts = network.parts[3](unit(network.parts[2], parts))
    if config.up_head:
        up = network.up[1](unit(network.up[0], g))
    return classes, parts, up
