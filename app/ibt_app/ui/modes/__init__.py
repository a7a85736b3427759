"""Each mode decides what the 3D view shows and fills the side panel."""
