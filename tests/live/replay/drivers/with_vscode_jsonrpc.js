// Asks gopls a few things through VS Code's JSON-RPC library, and prints that library's trace
// behind the prefix that VS Code's output panel adds. Arguments: gopls, the root, text or json.
const { spawn } = require("node:child_process");
const { readFileSync } = require("node:fs");
const { pathToFileURL } = require("node:url");
const rpc = require("vscode-jsonrpc/node");

async function run(gopls, root, format) {
  const server = spawn(gopls, { stdio: ["pipe", "pipe", "inherit"] });
  const connection = rpc.createMessageConnection(server.stdout, server.stdin);
  const log = (message, data) => {
    const time = new Date().toLocaleTimeString();
    if (typeof message !== "string") console.log(`[LSP   - ${time}] ${JSON.stringify(message)}`);
    else console.log(`[Trace - ${time}] ${message}\n${data ?? ""}\n\n`);
  };
  await connection.trace(rpc.Trace.Verbose, { log }, { traceFormat: format });
  connection.listen();

  const textDocument = { uri: pathToFileURL(`${root}/main.go`).href };
  const text = readFileSync(`${root}/main.go`, "utf8");
  await connection.sendRequest("initialize", { rootUri: pathToFileURL(root).href, capabilities: {} });
  await connection.sendNotification("initialized", {});
  await connection.sendNotification("textDocument/didOpen", {
    textDocument: { ...textDocument, languageId: "go", version: 1, text },
  });
  const hover = (line) =>
    connection.sendRequest("textDocument/hover", { textDocument, position: { line, character: 14 } });
  await hover(8);
  await hover(999).catch(() => {});
  await connection.sendRequest("shutdown");
  await connection.sendNotification("exit");
  server.on("exit", () => connection.dispose());
}

run(...process.argv.slice(2));
