"""What keys and panels ask of the frame loop, where setting a field cannot say it."""

from enum import Enum, auto


class Action(Enum):
    """The comment gives the argument."""

    OPEN = auto()  # list of paths
    SELECT = auto()  # OpenImage
    CLOSE = auto()  # OpenImage
    RELOAD = auto()
    SET_ROLES = auto()  # fields of ReadOptions
    TRACE = auto()  # a scene's name or file
    RESIZE = auto()  # the tracer's width and height, or None to follow the canvas
    LIGHT = auto()  # Lighting
    OPEN_SKY = auto()  # path
    LISTEN = auto()  # address, or None to stop
    RECORD = auto()  # path, or None to stop
    RECORD_CAMERA = auto()  # path, or None to stop
    MARK = auto()
    SET_AGAINST = auto()  # OpenImage, or None for noisy against denoised
    OPEN_AGAINST = auto()  # path
    LOAD_REFERENCE = auto()  # path
    PIN_REFERENCE = auto()  # "noisy" or "denoised"
    CLEAR_REFERENCE = auto()
    NORMALISE = auto()
    LIST_VIEWS = auto()
    LIST_FOLDER = auto()  # path, for the dialog
    CONFIRM_PATH = auto()  # the path in the dialog
    SAVE_RESULT = auto()  # path
    EXPORT = auto()  # path of a picture or a movie, or None to end a movie
    SCREENSHOT = auto()  # path
    COPY = auto()  # text
    PLAN_SHOT = auto()  # its output, or None for the usual one
    SHOT_INPUT = auto()  # path
    SHOT_OUTPUT = auto()  # path
    START_SHOT = auto()
    CANCEL_SHOT = auto()
    OFFER_WEIGHTS = auto()  # the names of the models
    IMPORT_WEIGHTS = auto()  # path, or None to look for Blender
    DOWNLOAD_WEIGHTS = auto()


SAVING = (Action.SAVE_RESULT, Action.SCREENSHOT, Action.EXPORT, Action.SHOT_OUTPUT)
