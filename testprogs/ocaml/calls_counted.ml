(* Calls of every shape, which the program counts for itself. It prints CALLEE CALLER KIND COUNT. *)

let tally : (string, int ref) Hashtbl.t = Hashtbl.create 16

(* The counter for the calls of one kind that one function makes of another. *)
let edge name =
  let counter = ref 0 in
  Hashtbl.add tally name counter;
  counter

(* These two are shorter than a jump. *)
let[@inline never] same x = x
let[@inline never] leaf x = x + 1

let fib_fib = edge "fib fib call"
let rec fib n =
  if n < 2 then n
  else begin
    fib_fib := !fib_fib + 2;
    fib (n - 1) + fib (n - 2)
  end

let leaf_spin = edge "leaf spin call"
let spin_spin = edge "spin spin loop"
let rec spin n sum =
  if n = 0 then sum
  else begin
    incr leaf_spin;
    incr spin_spin;
    spin (n - 1) (sum + leaf n)
  end

let leaf_direct = edge "leaf direct tail"
let[@inline never] direct x = incr leaf_direct; leaf (x * 2)

let odd_even = edge "odd even tail"
let even_odd = edge "even odd tail"
let rec even n = n = 0 || (incr odd_even; odd (n - 1))
and odd n = n <> 0 && (incr even_odd; even (n - 1))

(* Calls of unknown functions. Those with two arguments go through the runtime's caml_apply2. *)
let[@inline never] add a b = a + b
let[@inline never] jump1 counter f x = incr counter; f x
let[@inline never] call1 counter f x = incr counter; f x + 1
let[@inline never] jump2 counter f x = incr counter; f x x
let[@inline never] call2 counter f x = incr counter; f x x + 1

let[@inline never] fail x = if x land 1 = 0 then raise Exit else x
let fail_catch = edge "fail catch call"
let[@inline never] catch x = try incr fail_catch; fail x with Exit -> 0

type shape = A | B | C | D | E
let leaf_choose = edge "leaf choose tail"
let same_choose = edge "same choose tail"
let[@inline never] choose shape x =
  match shape with
  | A -> incr leaf_choose; leaf x
  | B -> x * x
  | C -> incr same_choose; same x
  | D -> x - 7
  | E -> x lxor 5

let[@inline never] never x = x * 3

(* One call site reaches `leaf` both at once and by a tail call. *)
let leaf_mixed = edge "leaf mixed call"
let direct_mixed = edge "direct mixed call"
let[@inline never] mixed i =
  let f, counter = if i mod 3 = 0 then leaf, leaf_mixed else direct, direct_mixed in
  incr counter;
  (Sys.opaque_identity f) i + 1

external in_c : int -> int = "calls_in_c"
external cramped : int -> int = "calls_cramped" [@@noalloc]
let c_stubs = edge "calls_in_c stubs call"
let cramped_stubs = edge "calls_cramped stubs call"
let[@inline never] stubs i = incr c_stubs; incr cramped_stubs; in_c i + cramped i

let leaf_jump1 = edge "leaf jump1 tail"
let same_call1 = edge "same call1 call"
let add_jump2 = edge "add jump2 tail"
let add_call2 = edge "add call2 call"
let kept = ref []

let[@inline never] round i =
  ignore (even (i mod 7));
  ignore (jump1 leaf_jump1 leaf i + call1 same_call1 same i);
  ignore (jump2 add_jump2 add i + call2 add_call2 add i);
  ignore (jump1 (ref 0) succ i + jump2 (ref 0) max i);
  ignore (catch i + mixed i + choose [| A; B; C; D; E |].(i mod 5) i);
  if i <= 1000 then ignore (stubs i);
  if i < 0 then ignore (never i);
  kept := i :: (if i land 1023 = 0 then [] else !kept)

let () =
  let rounds = int_of_string Sys.argv.(1) and depth = int_of_string Sys.argv.(2) in
  for i = 1 to rounds do round i done;
  ignore (fib depth + spin rounds 0);
  Hashtbl.iter (fun name counter -> Printf.printf "%s %d\n" name !counter) tally
