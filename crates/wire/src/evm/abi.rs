//! The parts of ERC-20, EIP-3009, Permit2 and the x402 proxy that a payment touches.
#![allow(missing_docs, clippy::too_many_arguments)]

alloy_sol_types::sol! {
    event Transfer(address indexed from, address indexed to, uint256 value);
    function name() returns (string);
    function version() returns (string);
    function decimals() returns (uint8);
    function DOMAIN_SEPARATOR() returns (bytes32);
    function balanceOf(address owner) returns (uint256);
    function allowance(address owner, address spender) returns (uint256);
    function approve(address spender, uint256 value) returns (bool);
    function transfer(address to, uint256 value) returns (bool);

    event AuthorizationUsed(address indexed authorizer, bytes32 indexed nonce);
    struct TransferWithAuthorization {
        address from;
        address to;
        uint256 value;
        uint256 validAfter;
        uint256 validBefore;
        bytes32 nonce;
    }
    function transferWithAuthorization(
        address from, address to, uint256 value, uint256 validAfter, uint256 validBefore,
        bytes32 nonce, uint8 v, bytes32 r, bytes32 s
    );
    function authorizationState(address authorizer, bytes32 nonce) returns (bool);
    event AuthorizationCanceled(address indexed authorizer, bytes32 indexed nonce);
    struct CancelAuthorization { address authorizer; bytes32 nonce; }
    function cancelAuthorization(address authorizer, bytes32 nonce, uint8 v, bytes32 r, bytes32 s);

    struct TokenPermissions { address token; uint256 amount; }
    struct Witness { address to; uint256 validAfter; }
    struct PermitWitnessTransferFrom {
        TokenPermissions permitted;
        address spender;
        uint256 nonce;
        uint256 deadline;
        Witness witness;
    }
    event UnorderedNonceInvalidation(address indexed owner, uint256 word, uint256 mask);
    function nonceBitmap(address owner, uint256 word) returns (uint256);
    function invalidateUnorderedNonces(uint256 word, uint256 mask);

    struct PermitTransferFrom { TokenPermissions permitted; uint256 nonce; uint256 deadline; }
    function settle(PermitTransferFrom permit, address owner, Witness witness, bytes signature);
}
