"""The public names, which the package loads on first use."""

from . import terrain as terrain
from ._calibration import Calibration as Calibration
from ._calibration import calibrate as calibrate
from ._cover import Prepared as Prepared
from ._cover import cover as cover
from ._cover import inspect as inspect
from ._cover import render as render
from ._message import Message as Message
from ._message import NameReference as NameReference
from ._message import SettingReference as SettingReference
from ._options import Option as Option
from ._options import options as options
from ._parts import Part as Part
from ._parts import Polyline as Polyline
from ._results import Cover as Cover
from ._results import DepthMap as DepthMap
from ._results import Keyframe as Keyframe
from ._results import Mesh as Mesh
from ._results import Picture as Picture
from ._results import Settled as Settled
from ._results import Sites as Sites
from ._sweep import Results as Results
from ._sweep import SweepError as SweepError
from ._sweep import sweep as sweep
from ._warnings import SnowlayWarning as SnowlayWarning
