// SPDX-License-Identifier: Apache-2.0
pragma solidity 0.8.39;

/// @title EIP-712 signatures of plain accounts.
library Signatures {
    /// Half the order of secp256k1. A greater `s` is the mirror image of another signature.
    uint256 private constant MAX_S = 0x7fffffffffffffffffffffffffffffff5d576e7357a4501ddfe92f46681b20a0;

    function holds(address signer, bytes32 domain, bytes32 message, uint8 v, bytes32 r, bytes32 s)
        internal
        pure
        returns (bool)
    {
        bytes32 digest = keccak256(abi.encodePacked("\x19\x01", domain, message));
        return signer != address(0) && uint256(s) <= MAX_S && ecrecover(digest, v, r, s) == signer;
    }
}
