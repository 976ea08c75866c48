"""How files are published: the protocol, its records, and one site for each kind of storage."""
