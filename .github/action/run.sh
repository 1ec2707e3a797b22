#!/usr/bin/env bash
# The action's one real step. Its inputs come as variables, so that none is ever read as shell code.
set -uo pipefail

tck() { python -P -m tck "$@"; }

finish() {
  echo "exit-code=$1" >>"$GITHUB_OUTPUT"
  exit "$1"
}

# 2 comes before 1, 1 before 3, and 3 before 0.
worse_of() { for code in 2 1 3 0; do case " $* " in *" $code "*) echo "$code" && return ;; esac done; }

case "${ATTEST:-false}" in true | false) ;; *)
  echo "The input attest is true or false." >&2
  finish 2
  ;;
esac

shopt -s nullglob
reports=("$REPORT_DIR"/*.json)
if [ ${#reports[@]} -gt 0 ]; then
  echo "The report-dir holds reports already, and one of them could be taken for this run's. Choose another." >&2
  finish 2
fi

read -ra targets <<<"${TARGET//$'\n'/ }"
options=(--report-dir "$REPORT_DIR" ${SUITE:+--suite "$SUITE"})
[ "$EXPECT_DEVIATIONS" = true ] && options+=(--expect-deviations) || options+=(--no-expect-deviations)
known_suite=()
case "$SUITE" in "" | full | core) ;; *) known_suite=(--suite "$SUITE") ;; esac

tck run "${targets[@]}" "${options[@]}"
ran=$?
reports=("$REPORT_DIR"/*.json)
unfinished=("$REPORT_DIR"/*.unfinished*.ndjson)
if [ ${#reports[@]} -gt 0 ]; then
  tck show "${reports[@]}" "${known_suite[@]}" --format markdown >>"$GITHUB_STEP_SUMMARY"
  tck show "${reports[@]}" "${known_suite[@]}" --output "$REPORT_DIR/report.html"
fi
if [ "$ran" = 2 ] || [ "$ran" -gt 3 ] || [ ${#reports[@]} = 0 ] || [ ${#unfinished[@]} -gt 0 ]; then
  echo "**A conformance run did not finish.** The job's log says why." >>"$GITHUB_STEP_SUMMARY"
  finish "$((ran == 0 ? 2 : ran))"
fi
# Only now is it certain that the folder holds this run's reports, all of them, and no others.
echo "finished=true" >>"$GITHUB_OUTPUT"
[ -n "$BASELINE" ] || finish "$ran"

# An honest run is often red. With a baseline, the question is whether it got worse.
verdict=0
for report in "${reports[@]}"; do
  baseline=$BASELINE
  [ -d "$baseline" ] && baseline=$baseline/$(basename "$report")
  gate=(gate "$report" --baseline "$baseline" ${BUDGET:+--budget "$BUDGET"} "${known_suite[@]}")
  tck "${gate[@]}"
  gated=$?
  verdict=$(worse_of "$verdict" "$((gated > 3 ? 2 : gated))")
  tck "${gate[@]}" --format markdown >>"$GITHUB_STEP_SUMMARY" 2>/dev/null
done
finish "$verdict"
