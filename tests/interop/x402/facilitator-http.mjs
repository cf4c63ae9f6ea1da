// The HTTP layer that the official SDK leaves to whoever runs a facilitator.
import express from "express";
import { serve } from "./loopback.mjs";

export async function serveFacilitator(facilitator, network) {
  // The SDK throws for a version, scheme or network that nothing is registered for.
  const endpoint = (method, refusal) => async ({ body }, response) => {
    try {
      response.json(await facilitator[method](body.paymentPayload, body.paymentRequirements));
    } catch (error) {
      console.error(error.message);
      response.status(400).json(refusal);
    }
  };

  const app = express().use(express.json());
  app.get("/supported", (_, response) => response.json(facilitator.getSupported()));
  app.post("/verify", endpoint("verify", { isValid: false, invalidReason: "invalid_payload" }));
  app.post("/settle", endpoint("settle", { success: false, errorReason: "invalid_payload", transaction: "", network }));
  await serve(app);
}
