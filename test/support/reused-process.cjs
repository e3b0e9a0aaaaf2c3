// Runs the built command once for each message, in one process, since to load it takes longer than most commands do.
// A command has ended when nothing keeps the process alive, which is when a process of its own would exit.
const [binary, mark] = process.argv.slice(2);

process.on("message", ({ args, cwd, env }) => {
  for (const name of Object.keys(process.env)) delete process.env[name];
  Object.assign(process.env, env);
  process.chdir(cwd);
  process.argv = [process.execPath, binary, ...args];
  process.exitCode = undefined;
  const exitListeners = process.listenerCount("exit");

  process.channel.unref();
  process.once("beforeExit", () => {
    // A command that has work left for its exit, or has closed the terminal, is this process's last.
    if (process.listenerCount("exit") > exitListeners || process.stdin.destroyed || !process.connected) return;
    process.channel.ref();
    for (const stream of [process.stdout, process.stderr]) stream.removeAllListeners("error").write(mark);
    process.send(process.exitCode ?? 0);
  });
  delete require.cache[binary];
  require(binary);
});
