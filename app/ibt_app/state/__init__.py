"""The open document and display choices. No Qt and no VTK."""
