name: runwatch
description: Run a step with runwatch on its PATH, and keep the ledger on a git branch
inputs:
  run:
    description: The step's script, such as `runwatch -j orders -o orders.csv -- ./export.sh`
    required: true
  tarball:
    description: The URL of a runwatch tarball. Not needed if runwatch is on the PATH
    default: ""
  sha256:
    description: The tarball's SHA-256
    default: ""
  branch:
    description: The branch that holds the ledger
    default: runwatch-ledger
  token:
    description: A token that may push that branch
    default: ${{ github.token }}
runs:
  using: composite
  steps:
    - name: Install runwatch
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/install.sh"
      env:
        TARBALL: ${{ inputs.tarball }}
        SHA256: ${{ inputs.sha256 }}
    - name: Restore the ledger
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/ledger.sh" restore
      env:
        BRANCH: ${{ inputs.branch }}
        TOKEN: ${{ inputs.token }}
    - name: Run
      shell: bash
      run: exec bash --noprofile --norc -eo pipefail -c "$RUNWATCH_STEP"
      env:
        RUNWATCH_STEP: ${{ inputs.run }}
    - name: Save the ledger
      if: always()
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/ledger.sh" save
      env:
        BRANCH: ${{ inputs.branch }}
        TOKEN: ${{ inputs.token }}
