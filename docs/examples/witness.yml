name: Witnessed conformance

on:
  workflow_dispatch:

# Replace OWNER/counterfoil and COMMIT with where you get Counterfoil, pinned to a commit.
jobs:
  witness:
    uses: OWNER/counterfoil/.github/workflows/witness.yml@COMMIT
    permissions:
      contents: read
      id-token: write
    with:
      target: https://api.example.com/paid
    secrets:
      STELLAR_PRIVATE_KEY: ${{ secrets.STELLAR_PRIVATE_KEY }}
