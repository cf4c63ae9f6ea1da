// What scripts/dist writes into the library: the WebAssembly, gzipped and in base64.
declare module "*/generated/verifier.js" {
  const packed: string;
  export default packed;
}
