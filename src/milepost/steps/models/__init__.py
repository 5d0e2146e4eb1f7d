"""Model APIs behind one small interface. The vendors' SDKs load only when a model is called."""

from milepost.steps.models.client import ApiModel
from milepost.steps.models.families import CacheRules
from milepost.steps.models.loading import DEFAULT_KEYS, cache_rules, default_model, habits_for, load_model
from milepost.steps.models.prices import price
from milepost.steps.models.protocol import (
    Completion,
    Function,
    FunctionCall,
    Habits,
    Model,
    ModelError,
    Prompt,
    habits_of,
)
from milepost.steps.models.providers import KEY_VARIABLES

__all__ = [
    "DEFAULT_KEYS",
    "KEY_VARIABLES",
    "ApiModel",
    "CacheRules",
    "Completion",
    "Function",
    "FunctionCall",
    "Habits",
    "Model",
    "ModelError",
    "Prompt",
    "cache_rules",
    "default_model",
    "habits_for",
    "habits_of",
    "load_model",
    "price",
]
