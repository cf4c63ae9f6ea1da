// SPDX-License-Identifier: Apache-2.0
pragma solidity 0.8.39;

import {Signatures} from "./Signatures.sol";
import {Token} from "./Token.sol";

struct Permit {
    Permitted permitted;
    uint256 nonce;
    uint256 deadline;
}

struct Permitted {
    address token;
    uint256 amount;
}

struct Request {
    address to;
    uint256 amount;
}

/// @title The local chain's stand-in for Permit2: its one-time transfers with a witness.
/// @notice Functions, errors and signed types are Permit2's. Contract wallets are not supported.
contract Permit2 {
    mapping(address owner => mapping(uint256 word => uint256 bits)) public nonceBitmap;

    bytes32 private constant DOMAIN_TYPE = keccak256("EIP712Domain(string name,uint256 chainId,address verifyingContract)");
    bytes32 private constant PERMITTED_TYPE = keccak256("TokenPermissions(address token,uint256 amount)");
    string private constant TYPE_START =
        "PermitWitnessTransferFrom(TokenPermissions permitted,address spender,uint256 nonce,uint256 deadline,";

    event UnorderedNonceInvalidation(address indexed owner, uint256 word, uint256 mask);

    error SignatureExpired(uint256 deadline);
    error InvalidAmount(uint256 permitted);
    error InvalidNonce();
    error InvalidSignatureLength();
    error InvalidSigner();

    function DOMAIN_SEPARATOR() public view returns (bytes32) {
        return keccak256(abi.encode(DOMAIN_TYPE, keccak256("Permit2"), block.chainid, address(this)));
    }

    function permitWitnessTransferFrom(
        Permit memory permit,
        Request memory request,
        address owner,
        bytes32 witness,
        string memory typeEnd,
        bytes calldata signature
    ) external {
        require(block.timestamp <= permit.deadline, SignatureExpired(permit.deadline));
        require(request.amount <= permit.permitted.amount, InvalidAmount(permit.permitted.amount));
        consume(owner, permit.nonce);
        requireSigned(owner, message(permit, witness, typeEnd), signature);
        require(Token(permit.permitted.token).transferFrom(owner, request.to, request.amount), "TRANSFER_FROM_FAILED");
    }

    function invalidateUnorderedNonces(uint256 word, uint256 mask) external {
        nonceBitmap[msg.sender][word] |= mask;
        emit UnorderedNonceInvalidation(msg.sender, word, mask);
    }

    function consume(address owner, uint256 nonce) private {
        uint256 mask = 1 << (nonce % 256);
        require(nonceBitmap[owner][nonce / 256] & mask == 0, InvalidNonce());
        nonceBitmap[owner][nonce / 256] |= mask;
    }

    /// The caller is the spender, so a permit for anyone else recovers another signer.
    function message(Permit memory permit, bytes32 witness, string memory typeEnd) private view returns (bytes32) {
        bytes32 permitType = keccak256(abi.encodePacked(TYPE_START, typeEnd));
        bytes32 permitted = keccak256(abi.encode(PERMITTED_TYPE, permit.permitted));
        return keccak256(abi.encode(permitType, permitted, msg.sender, permit.nonce, permit.deadline, witness));
    }

    function requireSigned(address owner, bytes32 signed, bytes calldata signature) private view {
        require(signature.length == 65, InvalidSignatureLength());
        (bytes32 r, bytes32 s) = abi.decode(signature, (bytes32, bytes32));
        require(Signatures.holds(owner, DOMAIN_SEPARATOR(), signed, uint8(signature[64]), r, s), InvalidSigner());
    }
}
