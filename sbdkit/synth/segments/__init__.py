"""The paper's 16-frame segments: one recipe row each, rendered when they are needed."""
