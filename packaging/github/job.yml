# A watched job. Copy action/ to .github/actions/runwatch, and this file to .github/workflows.
name: orders
on:
  schedule:
    - cron: "17 4 * * *"
  workflow_dispatch:
permissions:
  contents: write
jobs:
  orders:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: ./.github/actions/runwatch
        with:
          tarball: ${{ vars.RUNWATCH_TARBALL }}
          sha256: ${{ vars.RUNWATCH_SHA256 }}
          run: runwatch -j orders --schedule '17 4 * * *' -o orders.csv -- ./export.sh
