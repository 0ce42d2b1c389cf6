"""The model layer. Its libraries load with the first real call. docs/models.md describes it."""

from agency.models.choice import ModelSettings, choose
from agency.models.model import Model
from agency.models.service import model_for

__all__ = ["Model", "ModelSettings", "choose", "model_for"]
