name: provider-tck
description: Run an independent conformance suite on an OpenFeature provider, gate on it, and publish the report.

inputs:
  target:
    description: Files or modules with adoptions, separated by spaces. The default is that of `tck run`.
  suite:
    description: full, core or a folder. The default is that of `tck run`.
  baseline:
    description: A baseline, or a folder with NAME.json for each adoption. With it, `tck gate` gives the verdict.
  budget:
    description: The regressions that the gate allows.
  expect-deviations:
    description: Without a baseline, whether known deviations are excused.
    default: "true"
  extras:
    description: Extras to install with the tool, such as flagd.
  report-dir:
    description: Where the reports go. It must hold no others.
    default: tck-reports
  artifact-name:
    description: The name of the uploaded reports. Each job of a matrix needs its own.
    default: tck-reports
  attest:
    description: >-
      Whether to attest the reports with actions/attest. The job then needs the permissions id-token, attestations and
      artifact-metadata set to write.
    default: "false"

outputs:
  exit-code:
    description: 0 it holds, 1 a proven problem, 2 unusable input or set-up, 3 inconclusive.
    value: ${{ steps.run.outputs.exit-code }}

runs:
  using: composite
  steps:
    - name: Install provider-tck beside the provider
      shell: bash
      env:
        EXTRAS: ${{ inputs.extras }}
      run: python -m pip show --quiet provider-tck 2>/dev/null || python -m pip install "$GITHUB_ACTION_PATH${EXTRAS:+[$EXTRAS]}"
    - name: Run and gate
      id: run
      shell: bash
      env:
        TARGET: ${{ inputs.target }}
        SUITE: ${{ inputs.suite }}
        BASELINE: ${{ inputs.baseline }}
        BUDGET: ${{ inputs.budget }}
        EXPECT_DEVIATIONS: ${{ inputs.expect-deviations }}
        ATTEST: ${{ inputs.attest }}
        REPORT_DIR: ${{ inputs.report-dir }}
      run: bash "$GITHUB_ACTION_PATH/.github/action/run.sh"
    # A red report is attested too. Each envelope holds its stream's digest, so that covers the stream.
    - name: Attest the reports
      if: ${{ !cancelled() && inputs.attest == 'true' && steps.run.outputs.finished == 'true' }}
      uses: actions/attest@v4
      with:
        subject-path: ${{ inputs.report-dir }}/*.json
    - name: Upload the reports
      if: ${{ !cancelled() }}
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.artifact-name }}
        path: ${{ inputs.report-dir }}
        if-no-files-found: ignore
        # Otherwise a folder such as .reports would be left out.
        include-hidden-files: true
