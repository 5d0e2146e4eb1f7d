import json
import os
from types import SimpleNamespace

import pytest

from milepost import Request
from milepost.steps.agent import Builtin
from milepost.steps.history import read_steps
from tests.support.model_server import ModelServer, user_texts
from tests.support.scripted_model import KEY


@pytest.fixture
def hold(project, tmp_path_factory):
    """One session of the built-in agent, over HTTP against a scripted model."""

    def hold(*replies, skill="", role="executor", model="openai:scripted", **more):
        script = [{"text": json.dumps(reply)} if "action" in reply else reply for reply in replies]
        folder, activities = tmp_path_factory.mktemp("session"), []
        with ModelServer(script) as server:
            request = Request(
                role=role,
                cwd=project.path,
                folder=folder,
                env={**os.environ, "OPENAI_API_KEY": KEY, "ANTHROPIC_API_KEY": KEY},
                model=model,
                base_url=server.url + ("/v1" if model.startswith("openai") else ""),
                on_activity=activities.append,
                **{"prompt": "The task.", "timeout": 120, "store": folder, **more},
            )
            reply = Builtin(skill).run(request)
        bodies = [request["body"] for request in server.requests]
        steps = list(read_steps(request.store))
        shown = ["".join(user_texts(body)) for body in bodies]
        return SimpleNamespace(
            shown=shown, reply=reply, steps=steps, bodies=bodies, activities=activities, folder=folder
        )

    return hold
