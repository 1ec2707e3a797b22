"""The process behind `Embedded()`. It prints its ports once they are served."""

import json

from tck.backends.protocol import PORTS_LINE
from tck.backends.server.serving import serve
from tck.backends.server.state import Catalog
from tck.files.documents import canonical_flags

serve(Catalog(canonical_flags()), "127.0.0.1", {}, lambda ports: print(PORTS_LINE + json.dumps(ports), flush=True))
