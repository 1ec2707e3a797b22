#!/usr/bin/env bash
# How written/ was made, with commit 69a3456 installed. It stands for what users have stored, so it is never written again.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
out=$here/written
cd "$(mktemp -d)"
cp -R "$here"/../project/{adoptions.py,fixture.json,flags.json,contexts.csv,plan.toml,users.csv} .
cp -R "$here"/{suite,hanging.py,policy.toml,fixture.yaml} .
sed -i 's#"core/evaluation/a-flag-\*/float-flag,\*"#"*/float-flag,*"#' adoptions.py
tck run adoptions.py:tested --suite suite --expect-deviations --report-dir reports || test $? = 3
tck run hanging.py --suite suite --expect-deviations --report-dir reports || test $? = 1
for name in tested hanging; do tck baseline reports/$name.json --suite suite -o baselines/$name.json; done
tck verify reports --suite suite --policy policy.toml --format json >verified.json || test $? = 1
tck show reports --suite suite --format json >shown.json
tck compare reports/{tested,hanging}.json --suite suite --format json >compared.json || test $? = 1
tck capture "$here/../../../examples/equivalence/stacks.py:flagd_in_process" --fixtures fixture.yaml -o capture.json
tck suite export core --out export
mkdir -p "$out/export"
cp -R reports baselines {verified,shown,compared,capture}.json "$out"
cp -R export/{gherkin,flags,revision.json} "$out/export"
git -C "$here" show 69a3456:reports/baselines/reference.json | gzip -9n >"$out/reference.json.gz"

# That commit writes these byte for byte as 6debaa7 did, so ../project stands for both.
tck capture adoptions.py:tested --fixtures fixture.json -o redacted-capture.json --redact
tck parity adoptions.py:tested --plan plan.toml --save gold.json || test $? = 3
for name in redacted-capture gold; do cmp $name.json "$here/../project/$name.json"; done
