# For GitHub Actions: save it as .github/workflows/flag-equivalence.yml.
# It expects flags/ to hold stacks.py, fixtures/, allow.toml, and a requirements.txt with provider-tck and the providers.
# Only diff.md is published. The captures and diff.json beside it hold digests of your contexts.
name: Flag equivalence

on:
  pull_request:
    paths:
      - "flags/**"
      - ".github/workflows/flag-equivalence.yml"

permissions:
  contents: read

jobs:
  equivalence:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - run: pip install -r flags/requirements.txt
      - run: >-
          tck equivalence flags/stacks.py:flagd_rpc flags/stacks.py:flagd_in_process
          --fixtures flags/fixtures --allow flags/allow.toml --out build/equivalence
      - if: ${{ !cancelled() && hashFiles('build/equivalence/diff.md') != '' }}
        run: cat build/equivalence/diff.md >> "$GITHUB_STEP_SUMMARY"
