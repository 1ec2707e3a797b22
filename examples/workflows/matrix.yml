# Many configurations, a job each, and one page that shows them side by side.
name: Conformance

on: [pull_request]

permissions:
  contents: read

jobs:
  conformance:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        adoption: [rpc, in_process, file]
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - run: pip install .
      - uses: OWNER/provider-tck@main
        with:
          target: conformance.py:${{ matrix.adoption }}
          baseline: baselines
          budget: budget.toml
          artifact-name: report-${{ matrix.adoption }}

  matrix:
    needs: conformance
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - run: pip install git+https://github.com/OWNER/provider-tck@main
      - uses: actions/download-artifact@v8
        with:
          pattern: report-*
          path: reports
          merge-multiple: true
      - run: |
          tck show reports --format markdown >> "$GITHUB_STEP_SUMMARY"
          tck show reports --output matrix.html
      - uses: actions/upload-artifact@v7
        with:
          name: matrix
          path: matrix.html
