(* Spends its time where a stack is hardest to read: in the glue between OCaml and C, in handlers
   and in the linker's helpers. Each round calls each function once, unless it says otherwise. *)

external in_c : int -> int = "calls_in_c"
external quickly : int -> int = "calls_cramped" [@@noalloc]
external seven : int -> int -> int -> int -> int -> int -> int -> int = "none" "calls_seven"
external back : (int -> int) -> int -> int = "calls_back"

let hidden = Sys.opaque_identity

let[@inline never] to_c i = in_c i + quickly i + seven i i i i i i i + 1

let[@inline never] called_back i = i + 1
let[@inline never] through_c i = back called_back i + 1

let[@inline never] throw i = if i >= 0 then raise Exit else i
let[@inline never] throw_quickly i = if i >= 0 then raise_notrace Exit else i
let[@inline never] rethrow i = try throw i + 1 with Not_found -> 0
let[@inline never] catch i =
  (try rethrow i with Exit -> 1) + (try throw_quickly i with Exit -> 2)
  + (try int_of_string "" with Failure _ -> 3)

let[@inline never] three a b c = a + b + c
let[@inline never] partly i = hidden (hidden (hidden three i) i) i + 1

let[@inline never] second b = b + 1
let[@inline never] first a = ignore (hidden a); second
let[@inline never] overly i = hidden first i i + 1

let[@inline never] pair (a, b) = a + b
let[@inline never] tupled i = hidden pair (i, i) + 1

let thing = object method answer i = i + 1 end
let[@inline never] send i = (hidden thing)#answer i + 1

let[@inline never] round i =
  to_c i + through_c i + catch i + partly i + overly i + tupled i + send i

let[@inline never] rounds n =
  for i = 1 to n do
    if i = n / 2 then Printexc.record_backtrace true;
    ignore (round i)
  done

let () = rounds (int_of_string Sys.argv.(1))
