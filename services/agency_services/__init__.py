"""The mesh's services, and the wiring that joins them."""
