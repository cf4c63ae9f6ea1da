// SPDX-License-Identifier: Apache-2.0
pragma solidity 0.8.39;

/// @title The one function of Multicall3 by which the x402 SDK finds out why a payment would fail.
contract Multicall {
    struct Call {
        address target;
        bytes input;
    }

    struct Answer {
        bool succeeded;
        bytes output;
    }

    function tryAggregate(bool allMustSucceed, Call[] calldata calls) external returns (Answer[] memory answers) {
        answers = new Answer[](calls.length);
        for (uint256 i; i < calls.length; i++) {
            (bool succeeded, bytes memory output) = calls[i].target.call(calls[i].input);
            require(succeeded || !allMustSucceed, "a call failed");
            answers[i] = Answer(succeeded, output);
        }
    }
}
