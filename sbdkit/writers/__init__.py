"""A module per family of formats, each imported only when one of its formats is asked for."""
