# Fails when GitHub has dropped a job's slots. Dispatch it with a run's id to accept that run.
name: runwatch audit
on:
  schedule:
    - cron: "43 6 * * *"
  workflow_dispatch:
    inputs:
      accept:
        description: The id of a wrong run that was in fact right
        required: false
permissions:
  actions: read
  contents: write
jobs:
  audit:
    runs-on: ubuntu-latest
    env:
      JOB: orders
      WORKFLOW: job.yml
      ACCEPT: ${{ inputs.accept }}
    steps:
      - uses: actions/checkout@v7
      - name: List the workflow's runs
        env:
          GH_TOKEN: ${{ github.token }}
        # A filter in the URL would cap the list at 1,000 runs.
        run: gh api --paginate "repos/$GITHUB_REPOSITORY/actions/workflows/$WORKFLOW/runs?per_page=100" >"$RUNNER_TEMP/runs.json"
      - uses: ./.github/actions/runwatch
        with:
          tarball: ${{ vars.RUNWATCH_TARBALL }}
          sha256: ${{ vars.RUNWATCH_SHA256 }}
          run: |
            if [ -n "$ACCEPT" ]; then runwatch accept -- "$ACCEPT"; fi
            runwatch import --job "$JOB" "$RUNNER_TEMP/runs.json"
            runwatch audit "$JOB"
