name: Counterfoil
description: Test an x402 or MPP service, or a paying client, and publish a record that anyone can verify
branding:
  icon: check-square
  color: green

inputs:
  config:
    description: Path of a counterfoil.toml or wasit.config.json, to test a whole service. Give this, target or client-command.
  environment:
    description: The environment of the config to use.
  endpoints:
    description: The endpoints of the config to test, separated by commas or lines. Defaults to all.
  baseline:
    description: The folder of an earlier run of the config, whose failures do not fail this one.
  target:
    description: URL of one route to test.
  suite:
    description: What the target is. One of x402, mpp-charge, mpp-channel and facilitator. Or buyer, with client-command.
    default: x402
  client-command:
    description: A client to test for retry safety or, with suite buyer, against lying paywalls. It is split into words and run without a shell.
  pay:
    description: Pay the target on testnet, with the key in the step's env. Otherwise the run is read-only.
    default: "false"
  arguments:
    description: More flags for the run, such as --method POST. They are split into words.
  rpc-url:
    description: The Stellar RPC for the run and for verifying it. Defaults to testnet's public one.
  seal:
    description: Add the validators' signatures to a run that paid. Waits for the next checkpoint.
    default: "true"
  sign:
    description: >-
      Sign the record as this workflow. Needs the permission id-token: write, and puts
      the workflow's name in a public, permanent log.
    default: "false"
  rekor-url:
    description: The log of a private Sigstore instance.
  fulcio-url:
    description: The certificate authority of a private Sigstore instance.
  trusted-root:
    description: Path of that instance's trusted_root.json.
  comment:
    description: "Keep one comment on the pull request up to date. Needs pull-requests: write."
    default: "true"
  name:
    description: Names the comment and the artifact. Give each use in a workflow its own.
    default: counterfoil
  github-token:
    description: The token to comment with.
    default: ${{ github.token }}
  binary:
    description: Path of a counterfoil that is already installed. Otherwise one is fetched or built.

outputs:
  outcome:
    description: conformant, non-conformant or no-verdict
    value: ${{ steps.run.outputs.outcome }}
  narrowed:
    description: true if less than the whole suite ran, as in a read-only run
    value: ${{ steps.run.outputs.narrowed }}
  record:
    description: Path of the record. Empty with a config.
    value: ${{ steps.run.outputs.record }}
  folder:
    description: Path of the folder that becomes the artifact. With a config, it holds the records and the site.
    value: ${{ steps.run.outputs.folder }}

# Inputs travel only as variables. No expression may appear inside a `run`.
runs:
  using: composite
  steps:
    - if: inputs.binary == ''
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/scripts/action-install" "$RUNNER_TEMP/counterfoil-install"

    - id: run
      shell: bash
      env:
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_ENVIRONMENT: ${{ inputs.environment }}
        INPUT_ENDPOINTS: ${{ inputs.endpoints }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_TARGET: ${{ inputs.target }}
        INPUT_SUITE: ${{ inputs.suite }}
        INPUT_CLIENT_COMMAND: ${{ inputs.client-command }}
        INPUT_PAY: ${{ inputs.pay }}
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
        INPUT_RPC_URL: ${{ inputs.rpc-url }}
        INPUT_SEAL: ${{ inputs.seal }}
        INPUT_SIGN: ${{ inputs.sign }}
        INPUT_REKOR_URL: ${{ inputs.rekor-url }}
        INPUT_FULCIO_URL: ${{ inputs.fulcio-url }}
        INPUT_TRUSTED_ROOT: ${{ inputs.trusted-root }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_NAME: ${{ inputs.name }}
        INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
        INPUT_BINARY: ${{ inputs.binary }}
      run: exec "${INPUT_BINARY:-$RUNNER_TEMP/counterfoil-install/bin/counterfoil}" action

    - if: always() && steps.run.outputs.folder != ''
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.name }}
        path: ${{ steps.run.outputs.folder }}
