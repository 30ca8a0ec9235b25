(* For OCaml 5: two domains, each of which runs fibers that grow their stacks and perform effects. *)

type _ Effect.t += Ask : int Effect.t

let[@inline never] leaf i = i + 1
let[@inline never] ask () = Effect.perform Ask + 1
let rec deep n = if n = 0 then ask () else deep (n - 1) + 1

let[@inline never] inner () =
  let sum = ref (deep 40) in
  for i = 1 to 10 do sum := !sum + ask () + leaf i done;
  !sum

(* Its handler passes each effect on. *)
let[@inline never] outer () = Effect.Deep.try_with inner () { effc = (fun _ -> None) } + 1

let[@inline never] answer k = Effect.Deep.continue k (leaf 0)

let[@inline never] effc : type a. a Effect.t -> ((a, int) Effect.Deep.continuation -> int) option =
  function Ask -> Some answer | _ -> None

let[@inline never] round () = Effect.Deep.try_with outer () { effc } + 1
let[@inline never] rounds n = for _ = 1 to n do ignore (round ()) done

let () =
  let n = int_of_string Sys.argv.(1) in
  let other = Domain.spawn (fun () -> rounds n) in
  rounds n;
  Domain.join other
