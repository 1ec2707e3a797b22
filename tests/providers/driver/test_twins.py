"""The Go and Java drivers are truthful: a correct provider passes, and a flawed one fails as its Python twin does.

EVERY_SCENARIO=1 puts the whole suite to each twin. That takes minutes.
"""

import os
import re

import pytest

from tck.worker.pool import Worker

from support.commands import invoke
from support.drivers import target
from support.languages import LANGUAGES, correct_driver, require_toolchain

EVERYTHING = bool(os.environ.get("EVERY_SCENARIO"))
# The scenarios to try, by the request that must tell of the flaw.
TWINS = {
    # evaluate, with altered, tamper and together
    "TargetingKeyIsDropped": ["core/targeting/*", "extended/targeting-keys/*"],
    "FractionIsDropped": ["core/numbers/*"],
    "MetadataIsDropped": ["extended/flag-metadata/*"],
    "MissingFlagRaisesKeyError": ["core/errors/*"],
    "DefaultIsChanged": ["extended/isolation/*"],
    "CacheHitIsShared": ["extended/isolation/*"],
    "SharedScratchState": ["extended/concurrency/*"],
    # events, status and watch
    "ChangeNamesNoFlag": ["core/events/*"],
    "ChangePrecedesReady": ["extended/signals/a-healthy-*", "extended/signals/nothing-*"],
    "SignalsNothingWhileStarting": ["extended/starting/it-emits-*"],
    "OutageIsAnError": ["core/events/*"],
    "ChangeIsAnnouncedBeforeItIsServed": ["extended/signals/a-handler-*"],
    # register, initialize, shutdown, leaks and metadata
    "FailedStartIsHidden": ["extended/starting/it-emits-*"],
    "NoSecondLife": ["core/lifecycle/*"],
    "ShutdownNeedsAConnection": ["core/lifecycle/*"],
    "ThreadOutlivesTheShutdown": ["extended/shutdown/shutdown-is-prompt-*"],
    "BlankName": ["core/metadata/*"],
    # hooks and track
    "HookHasNoStage": ["extended/hooks/*"],
    "ErrorHookRaises": ["extended/hooks/hooks-keep-*"],
    "HookChangesTheDefault": ["extended/hooks/*"],
    "TrackNeedsAValue": ["extended/tracking/*"],
    "TrackChangesTheDetails": ["extended/isolation/*"],
}


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_correct_provider_passes_all_that_can_be_declared(tmp_path, language):
    adoption = target(tmp_path, correct=f"{correct_driver(language)!r}, timeouts=Timeouts(quiet=0.05)")
    done = invoke("run", adoption)
    assert done.code == 0, done.out + done.err
    assert int(re.search(r"(\d+) passed, 0 failed", done.out)[1]) > 300
    assert invoke("driver", "check", adoption).code == 0


@pytest.mark.timeout(3600 if EVERYTHING else 600)
@pytest.mark.parametrize("language", LANGUAGES)
def test_a_flaw_is_caught_by_the_same_scenarios_as_in_python(tmp_path, language):
    require_toolchain(language)
    globs = {name: ["*"] for name in TWINS} if EVERYTHING else TWINS
    with Worker("tck.reference") as worker:
        found = worker.call("support.languages:twins", language=language, folder=str(tmp_path), globs=globs)
    assert [name for name in TWINS if not found[name][0]] == []
    # A race can slip through any one scenario by luck.
    assert all(found.pop("SharedScratchState"))
    assert {name: set(python) ^ set(twin) for name, (python, twin) in found.items() if python != twin} == {}
