// For WebDriver, on the page of DevTools' snapshot worker. Its argument is a snapshot's text.
return import(location.href).then(async (worker) => {
  const CHUNK = 65536;
  const text = arguments[0];
  const complaints = [];
  console.warn = console.error = (message) => complaints.push(String(message));
  const loader = new worker.HeapSnapshotLoader.HeapSnapshotLoader({
    sendEvent: (name, data) => name === "BrokenSnapshot" && complaints.push(data),
  });
  for (let at = 0; at < text.length; at += CHUNK) loader.write(text.slice(at, at + CHUNK));
  loader.close();
  const channel = new MessageChannel();
  new worker.HeapSnapshot.SecondaryInitManager(channel.port2);
  const snapshot = await loader.buildSnapshot(channel.port1);
  const nodes = [];
  for (let i = 0; i < snapshot.nodeCount; i++) {
    const node = snapshot.createNode(i * snapshot.nodeFieldCount);
    nodes.push([node.type(), node.name(), node.selfSize(), node.retainedSize()]);
  }
  return JSON.stringify({ nodes, complaints });
});
