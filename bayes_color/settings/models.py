"""The parameters that name model files. Stages in one node share them."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

FilePath = Annotated[str, AfterValidator(lambda text: text and str(Path(text).expanduser()))]


class ModelSettings(BaseModel):
    """Model files. Each may change while the node runs; a bad one is refused."""

    model_config = ConfigDict(allow_inf_nan=False)

    scene: FilePath = Field("", description="The scene file from `bayes-color train`")
    objects: FilePath = Field("", description="The object file from `bayes-color acquire`")
    camera: FilePath = Field(
        "", description="The camera file; empty: the one that the scene or the objects record"
    )
