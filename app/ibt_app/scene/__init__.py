"""The 3D view. Only this package imports pyvista and VTK."""
