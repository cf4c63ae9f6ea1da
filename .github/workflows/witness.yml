# Tests a service on one of GitHub's machines, and signs the record as this workflow. The caller
# cannot change these steps, so the signature shows that the caller did not write the transcript.
#
# That holds only while nothing of the caller's runs here: no more inputs, no checkout of the
# caller's repository, no cache, and none of its variables.
name: Witness

on:
  workflow_call:
    inputs:
      target:
        description: URL of the service to test. It must be reachable from the internet.
        type: string
        required: true
      suite:
        description: One of x402, mpp-charge, mpp-channel and facilitator.
        type: string
        default: x402
    secrets:
      STELLAR_PRIVATE_KEY:
        description: The testnet key that pays for x402 and facilitator.
      MPP_PAYER_SECRET:
        description: The testnet key that pays for mpp-charge.
      COMMITMENT_SECRET_HEX:
        description: The channel's commitment key, for mpp-channel.

permissions: {}

jobs:
  witness:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read
      id-token: write
    steps:
      # The `github` context describes the caller. The job's token names this file and its commit.
      - id: self
        run: |
          claims=$(curl --fail --silent --show-error --config - "$ACTIONS_ID_TOKEN_REQUEST_URL&audience=counterfoil" \
            <<<"header = \"Authorization: Bearer $ACTIONS_ID_TOKEN_REQUEST_TOKEN\"" |
            jq '.value | split(".")[1] | gsub("-"; "+") | gsub("_"; "/") | @base64d | fromjson')
          jq -er '"repository=" + (.job_workflow_ref | split("/")[:2] | join("/")),
            "commit=" + (.job_workflow_sha // error("the token names no commit"))' <<<"$claims" >>"$GITHUB_OUTPUT"
        shell: bash

      - uses: actions/checkout@v4
        with:
          repository: ${{ steps.self.outputs.repository }}
          ref: ${{ steps.self.outputs.commit }}
          persist-credentials: false

      - uses: ./
        with:
          name: witness-${{ inputs.suite }}
          target: ${{ inputs.target }}
          suite: ${{ inputs.suite }}
          pay: true
          sign: true
          comment: false
        env:
          STELLAR_PRIVATE_KEY: ${{ secrets.STELLAR_PRIVATE_KEY }}
          MPP_PAYER_SECRET: ${{ secrets.MPP_PAYER_SECRET }}
          COMMITMENT_SECRET_HEX: ${{ secrets.COMMITMENT_SECRET_HEX }}
