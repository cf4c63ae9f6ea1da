// SPDX-License-Identifier: Apache-2.0
pragma solidity 0.8.39;

import {Permit, Permit2, Request} from "./Permit2.sol";

/// @title The local chain's stand-in for x402's proxy for `exact` payments.
/// @notice As a permit's spender, it pays the whole amount to the recipient that the buyer signed.
contract Proxy {
    struct Witness {
        address to;
        uint256 validAfter;
    }

    Permit2 public constant PERMIT2 = Permit2(0x000000000022D473030F116dDEE9F6B43aC78BA3);
    bytes32 private constant WITNESS_TYPE = keccak256("Witness(address to,uint256 validAfter)");
    string private constant TYPE_END =
        "Witness witness)TokenPermissions(address token,uint256 amount)Witness(address to,uint256 validAfter)";

    event Settled();

    error InvalidAmount();
    error PaymentTooEarly();

    function settle(Permit calldata permit, address owner, Witness calldata witness, bytes calldata signature) external {
        require(permit.permitted.amount > 0, InvalidAmount());
        require(block.timestamp >= witness.validAfter, PaymentTooEarly());
        Request memory request = Request(witness.to, permit.permitted.amount);
        bytes32 witnessed = keccak256(abi.encode(WITNESS_TYPE, witness));
        PERMIT2.permitWitnessTransferFrom(permit, request, owner, witnessed, TYPE_END, signature);
        emit Settled();
    }
}
