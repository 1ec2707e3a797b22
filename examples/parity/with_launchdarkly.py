"""The source of gold: LaunchDarkly's provider, with its own flags in a file and its own hashing."""

from pathlib import Path

from ld_openfeature import LaunchDarklyProvider
from ldclient import Config
from ldclient.integrations import Files

from tck import Adoption
from tck.backends import Unmanaged

# The SDK calls LaunchDarkly by default. Here it sends nothing, and every address is on this machine.
NOWHERE = "http://127.0.0.1:9"


def provider(endpoint):
    config = Config(
        "no-key",
        update_processor_class=Files.new_data_source([str(Path(__file__).with_name("launchdarkly-flags.json"))]),
        send_events=False,
        diagnostic_opt_out=True,
        base_uri=NOWHERE,
        events_uri=NOWHERE,
        stream_uri=NOWHERE,
    )
    return LaunchDarklyProvider(config)


launchdarkly = Adoption(name="launchdarkly", backend=Unmanaged(), provider=provider)
