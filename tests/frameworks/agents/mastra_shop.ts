import { DatabaseSync } from "node:sqlite";
import { setTimeout } from "node:timers/promises";

enum Delay {
  None = 0,
  OutOfOrder = 50,
}

export async function lookupOrder({ order_id }: { order_id: string }) {
  if (order_id === "0") throw new Error("no such order");
  await setTimeout(order_id === "1" ? Delay.OutOfOrder : Delay.None);
  return `order ${order_id} has shipped`;
}

export function issueRefund({ order_id }: { order_id: string }) {
  const database = new DatabaseSync(process.env.DATABASE!);
  database.prepare("insert into refunds values (?)").run(order_id);
  return database.prepare("select * from refunds").all();
}
