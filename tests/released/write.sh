#!/usr/bin/env bash
# How surface.txt and the stored files in project/ were made, with commit 6debaa7 installed. They stand for what users
# have stored, so they are never written again: a new version of a format gets new files beside them.
set -eu
cd "$(dirname "$0")"
python surface.py >surface.txt
cd project
tck run adoptions.py:tested --suite core --expect-deviations --report-dir reports || test $? = 3
tck baseline reports/tested.json -o baseline.json
tck capture adoptions.py:tested --fixtures fixture.json -o capture.json
tck capture adoptions.py:tested --fixtures fixture.json -o redacted-capture.json --redact
tck parity adoptions.py:tested --plan plan.toml --save gold.json || test $? = 3
tck show reports --format json >shown.json
gzip -9nf reports/tested.ndjson
cd "$(mktemp -d)"
tck suite export full --out export
tck run tck.reference:in_process --report-dir reports
tck baseline reports/reference.json -o full.json
tar -czf "$OLDPWD/../export.tar.gz" --owner 0 --group 0 export/{gherkin,extended,flags} full.json
