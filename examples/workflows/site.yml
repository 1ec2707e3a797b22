# A repository that collects reports. Authors add theirs under reports/ by pull request, and main is published to GitHub Pages.
name: Reports

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      # Nothing of the pull request's is installed or run. Its reports are only read.
      - run: pip install git+https://github.com/OWNER/provider-tck@main
      # A report that cannot be fully checked (exit 3) is published, and marked.
      - run: tck verify reports || test $? = 3
      - run: tck show reports --output "$RUNNER_TEMP/site/"
      - uses: actions/upload-pages-artifact@v4
        with:
          path: ${{ runner.temp }}/site

  publish:
    if: ${{ github.event_name == 'push' }}
    needs: build
    runs-on: ubuntu-latest
    concurrency: pages
    permissions:
      pages: write
      id-token: write
    environment: github-pages
    steps:
      - uses: actions/deploy-pages@v4
