"""196 wipe mattes, drawn at any size: the 133 SMPTE 258M patterns, and 63 of other families.

The DeepSBD paper used 196 and lists none, so this set is a reconstruction. The SMPTE patterns carry the
names and codes of the W3C SMIL transition tables.
"""

from sbdkit.synth.mattes.clocks import CLOCK_MATTES
from sbdkit.synth.mattes.edges import EDGE_MATTES
from sbdkit.synth.mattes.irises import IRIS_MATTES
from sbdkit.synth.mattes.matrices import MATRIX_MATTES
from sbdkit.synth.mattes.matte import Matte
from sbdkit.synth.mattes.others import OTHER_MATTES

MATTES: tuple[Matte, ...] = (*EDGE_MATTES, *IRIS_MATTES, *CLOCK_MATTES, *MATRIX_MATTES, *OTHER_MATTES)

__all__ = ["MATTES", "Matte"]
