// Written by `relay setup opencode`, which keeps the next line and replaces the rest.
const relay = {"program": "relay", "hook": ["hook"], "serve": ["serve"]}

import { execFile } from "node:child_process"

const WRITING = ["write", "edit", "apply_patch"]

export const Relay = async ({ directory }) => {
  // Events take the form of Gemini CLI's. Whatever goes wrong, the tool call goes ahead.
  // No event can send the agent back, so none leaves its answer for later.
  const send = (name, session, fields = {}) =>
    new Promise((resolve) => {
      const options = { cwd: directory, timeout: 120000 }
      const child = execFile(relay.program, [...relay.hook, "--no-send-back"], options, (_, out) => resolve(out))
      child.stdin.on("error", () => {})
      child.stdin.end(JSON.stringify({ hook_event_name: name, session_id: session, cwd: directory, ...fields }))
    }).then(JSON.parse).catch(() => ({}))
  const call = (input, args) => ({ tool_name: input.tool, tool_use_id: input.callID, tool_input: args })

  // What the hook says at a session's start has no way to the model but a tool's output.
  const opening = new Map()
  const words = (reply) => reply.hookSpecificOutput?.additionalContext

  return {
    config: async (config) => {
      config.mcp = { relay: { type: "local", command: [relay.program, ...relay.serve] }, ...config.mcp }
    },
    "chat.message": async ({ sessionID }) => {
      if (opening.has(sessionID)) await send("BeforeAgent", sessionID)
      else opening.set(sessionID, words(await send("SessionStart", sessionID)))
    },
    "tool.execute.before": async (input, output) => {
      if (!WRITING.includes(input.tool)) return
      const reply = await send("BeforeTool", input.sessionID, call(input, output.args))
      if (reply.decision === "deny") throw new Error(reply.reason)
    },
    "tool.execute.after": async (input, output) => {
      if (![...WRITING, "bash"].includes(input.tool)) return
      const reply = await send("AfterTool", input.sessionID, call(input, input.args))
      for (const said of [opening.get(input.sessionID), words(reply)]) if (said) output.output += `\n\n${said}`
      opening.set(input.sessionID, undefined)
    },
    event: async ({ event }) => {
      if (event.type === "session.idle") await send("AfterAgent", event.properties.sessionID)
    },
  }
}
