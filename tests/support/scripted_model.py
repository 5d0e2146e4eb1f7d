"""A model that gives prepared replies and keeps its prompts, for the built-in agent."""

import json

from milepost import Completion, Usage


def act(tool, patch=None, **args):
    return {"patch": patch or {}, "action": {"tool": tool, "args": args}}


KEY = "sk-dummy-0123456789"
FINISH = act("finish", report="All done.")


class ScriptedModel:
    """Each reply is an object, text or a Completion. Running out of them is an error."""

    def __init__(self, *replies):
        self.replies, self.prompts = list(replies), []

    def complete(self, prompt, tick=lambda: None):
        self.prompts.append(prompt)
        reply = self.replies.pop(0)
        if isinstance(reply, Completion):
            return reply
        text = reply if isinstance(reply, str) else json.dumps(reply)
        return Completion(text, Usage(100, 40, 10, 0.25), "complete")

    @property
    def shown(self):
        return self.prompts[-1].changing
