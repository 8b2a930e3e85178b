-- Runs the job in $JOB with Neovim's built-in client, and writes what it saw to the job's output.
local function run(job)
  local patience = 60000
  vim.lsp.set_log_level("debug")
  vim.cmd("edit " .. vim.fn.fnameescape(job.root .. "/" .. job.file))
  local ready, gone = false, false
  local id = vim.lsp.start_client({
    cmd = { job.server },
    root_dir = job.root,
    get_language_id = function() return job.language end,
    on_init = function() ready = true end,
    on_exit = function() gone = true end,
  })
  assert(vim.wait(patience, function() return ready end, 5), "the server did not start")
  vim.lsp.buf_attach_client(0, id)

  local function ask(method)
    local params = {
      textDocument = { uri = vim.uri_from_bufnr(0) },
      position = { line = job.at[1], character = job.at[2] },
    }
    local answer = assert(vim.lsp.buf_request_sync(0, method, params, patience))[id]
    return assert(answer.result, vim.inspect(answer))
  end

  local seen = { hover = ask("textDocument/hover"), definition = ask("textDocument/definition") }
  vim.api.nvim_buf_set_lines(0, -1, -1, true, { job.mistake })
  assert(vim.wait(patience, function() return #vim.diagnostic.get(0) > 0 end, 5), "no diagnostics")
  seen.diagnostics = vim.diagnostic.get(0)
  vim.lsp.get_client_by_id(id).stop()
  assert(vim.wait(patience, function() return gone end, 5), "the server did not stop")
  vim.fn.writefile(vim.fn.readfile(vim.lsp.get_log_path()), job.log)
  vim.fn.writefile({ vim.json.encode(seen) }, job.output)
end

local ok, reason = pcall(run, vim.json.decode(os.getenv("JOB")))
if not ok then io.stderr:write(tostring(reason), "\n") end
vim.cmd(ok and "quitall!" or "cquit!")
