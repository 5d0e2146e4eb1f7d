"""Spend, and the ways in which a provider fails."""

import time

import pytest

import milepost
from milepost import Fault, Reply, Usage
from milepost.driven import retries

IDLE = Reply(text="Nothing done.", usage=Usage(100, 1000, 10, 0.25))
SOLO = {"agent": "queued:own", "solo": True, "check": ["test -f r1"]}


def fault(kind, **more):
    return Reply(fault=Fault(kind, f"THE {kind.upper()} MESSAGE", **more))


def work(request):
    (request.cwd / "r1").touch()
    return IDLE


def delays(run):
    return [event["seconds"] for event in run.events() if event["type"] == "delayed"]


@pytest.fixture(autouse=True)
def brief_backoff(monkeypatch):
    monkeypatch.setattr(retries, "BACKOFF", (0.01, 0.02, 0.04))


@pytest.mark.parametrize(("name", "limit", "raised"), [("max_cost", 0.5, 0.75), ("max_tokens", 220, 330)])
def test_spend_stops_the_run_and_survives_a_resume(project, queued, name, limit, raised):
    queued.replies["own"] = [IDLE]
    run = project.run(**SOLO, **{name: limit})
    assert (run.resume().exit_status, run.status().usage) == (4, Usage(200, 2000, 20, 0.5))
    assert run.resume(milepost.Options(**{name: raised})).usage.cost_usd == 0.75


def test_unreadable_replies_are_paid_for_too(project, queued):
    queued.replies["own"] = [IDLE]
    assert project.run(agent="queued:own").report().spend["manager"].cost_usd == 0.75


def test_an_overload_is_backed_off_from_and_costs_no_round(project, queued):
    queued.replies["own"] = [fault("overload"), fault("overload"), work]
    run = project.run(**SOLO, max_rounds=1)
    assert (run.status().status, delays(run)) == ("done", [0.01, 0.02])


def test_a_usage_limit_is_waited_out_without_rounds_or_working_time(project, queued):
    reset = time.time() + 1

    def after_the_reset(request):
        assert time.time() > reset
        return work(request)

    queued.replies["own"] = [fault("quota", retry_at=reset), after_the_reset]
    run = project.run(**SOLO, max_rounds=1)
    sessions = sum(event["seconds"] for event in run.events() if event["type"] == "session_ended")
    checks = sum(event["seconds"] for event in run.events() if event["type"] == "spent")
    assert (run.status().status, run.status().seconds) == ("done", pytest.approx(sessions + checks, abs=0.01))


@pytest.mark.parametrize(
    ("kind", "sessions"), [("login", 1), ("billing", 1), ("quota", 1), ("refusal", 1), ("overload", 4)]
)
def test_a_lasting_fault_stops_the_run_and_keeps_its_round(project, queued, kind, sessions):
    queued.replies["own"] = [fault(kind)] * sessions + [work]
    run = project.run(**SOLO, max_rounds=1, wait_for_quota=False)
    assert (run.status().exit_status, len(queued.requests)) == (5, sessions)
    assert f"THE {kind.upper()} MESSAGE" in run.status().reason
    assert run.resume().status == "done"


def test_words_in_an_agents_output_are_no_fault(project):
    words = "Usage limit reached, resets at 5pm. 429. Credit balance is too low."
    project.script(executor=[{"say": words, "exit": 1}, {"sh": "touch r1", "say": words}])
    run = project.run()
    assert (run.status().status, delays(run)) == ("done", [])


@pytest.mark.parametrize(("kind", "tries"), [("quota", 1), ("refusal", 1), ("overload", 3)])
def test_the_fallback_takes_over(project, queued, kind, tries):
    queued.replies |= {"own": [fault(kind)], "spare": [work]}
    run = project.run(**SOLO, model="big", fallback_agent="queued:spare", fallback_model="other")
    assert run.status().status == "done"
    assert [(name, request.model) for name, request in queued.requests] == [("own", "big")] * tries + [
        ("spare", "other")
    ]


@pytest.mark.parametrize(("spare", "asked"), [("other", ["big", "other"]), ("big", ["big"])])
def test_no_model_gets_a_prompt_that_it_has_refused(project, queued, spare, asked):
    queued.replies["own"] = [fault("refusal")]
    status = project.run(
        agent="queued:own", model="big", base_url="http://own", fallback_model=spare
    ).status()
    assert [(request.model, request.base_url) for _, request in queued.requests] == [
        (model, "http://own") for model in asked
    ]
    assert (status.exit_status, "THE REFUSAL MESSAGE" in status.reason) == (5, True)


def test_the_output_limit_is_passed_on_and_an_agent_without_one_is_named(project, queued):
    queued.replies["own"] = [work]
    openings = []
    options = milepost.Options(**SOLO, max_output=900)
    milepost.run("Create r1", options, on_start=lambda run, opening: openings.append(opening))
    assert queued.requests[0][1].max_output == 900
    assert "--max-output does nothing for executor" in openings[0]


def test_a_stronger_model_follows_repeated_failures(project, queued):
    queued.replies["own"] = [IDLE, IDLE, work]
    project.run(**SOLO, model="small", stronger_model="large")
    assert [request.model for _, request in queued.requests] == ["small", "small", "large"]


def test_repeated_denials_pause_the_run_and_name_the_command(project, queued):
    queued.replies["own"] = [fault("denied")]
    status = project.run(**SOLO).status()
    assert (status.status, status.rounds, "THE DENIED MESSAGE" in status.reason) == ("paused", 2, True)


def test_a_key_that_would_be_billed_is_announced_and_can_be_withheld(project, queued, monkeypatch):
    monkeypatch.setenv("QUEUED_API_KEY", "the-secret")
    project.script()
    queued.replies["own"] = [work]
    openings = []
    for withhold in (["auditor:QUEUED_API_KEY"], ["executor:QUEUED_API_KEY"]):
        options = milepost.Options(**SOLO, withhold=withhold)
        run = milepost.run("Create r1", options, on_start=lambda run, opening: openings.append(opening))
        assert "the-secret" not in str(list(run.events())) + openings[-1]
    assert ["QUEUED_API_KEY is set" in opening for opening in openings] == [True, False]
    assert ["QUEUED_API_KEY" in request.env for _, request in queued.requests] == [True, False]
