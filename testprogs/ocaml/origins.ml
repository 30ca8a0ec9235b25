(* Makes an object in each way that there is, and says where each is as the collector moves it.
   The tests find the line that makes one by the name in its comment. *)
open Probe

type record = { text : string; mutable count : int }
type point = { x : float; y : float }

exception Carrier of int

let kept = ref []
let keep name block = kept := Obj.repr (follow name block) :: !kept

let[@inline never] merged n =
  let first = Some n in (* merged-first *)
  let second = (first, n, n) in (* merged-second *)
  let third = [ second ] in (* merged-third *)
  third

let[@inline always] inlined n = { text = "inlined"; count = n } (* inlined *)
let[@inline never] inliner n = Sys.opaque_identity (inlined n) (* inlined caller *)
let[@inline never] adder n = Sys.opaque_identity (fun m -> m + n) (* closure *)
let[@inline never] add3 a b c = a + b + c

let[@inline never] mutual n =
  let rec even m = m = n || odd (m - 1) and odd m = m <> n && even (m - 1) in (* mutual *)
  let (_ : int -> bool) = Sys.opaque_identity odd in
  even

let[@inline never] ring n =
  let rec cell = n :: cell in (* recursive *)
  cell

let[@inline never] plain_cases () =
  (match merged number with
  | [ ((first, _, _) as second) ] as third ->
      keep "merged-first" first;
      keep "merged-second" second;
      keep "merged-third" third
  | _ -> assert false);
  keep "inlined" (inliner number);
  keep "closure" (adder number);
  keep "mutual" (mutual number);
  keep "recursive" (ring number);
  keep "partial" ((Sys.opaque_identity add3) number); (* partial *)
  keep "float" (Obj.repr (sqrt (float number))); (* float *)
  keep "floats" { x = float number; y = 1. }; (* floats *)
  keep "exception" (Carrier number); (* exception *)
  keep "library" (List.init number Fun.id) (* library *)

let[@inline never] primitive_cases () =
  let small = Marshal.to_string (number, "text") [] in
  let large = Marshal.to_string (List.init 5000 Option.some) [] in
  keep "bytes" (Bytes.create number); (* bytes *)
  keep "array" (Array.make number 0); (* array *)
  keep "large-array" (Array.make 1000 0); (* large-array *)
  keep "large-bytes" (Bytes.create 100_000); (* large-bytes *)
  keep "int64" (Int64.of_string (string_of_int number)); (* int64 *)
  keep "stub" (pair_from_c number); (* stub *)
  keep "bigarray" Bigarray.(Array1.create float64 c_layout 1000); (* bigarray *)
  keep "weak" (Weak.create 3); (* weak *)
  keep "unmarshalled" (snd (Marshal.from_string small 0)); (* unmarshalled *)
  keep "unmarshalled-large" (List.nth (Marshal.from_string large 0) 2500); (* unmarshalled-large *)
  keep "callback" (hold_while Fun.id (fun () -> ref number)); (* callback *)
  Thread.join (Thread.create (fun () -> keep "thread" (ref number)) ()) (* thread *)

(* Fills the major heap with blocks of every small size, and drops most of them. *)
let[@inline never] scatter () =
  let blocks = Array.init 30_000 (fun i -> Array.make (1 + (i mod 9)) i) in
  Gc.minor ();
  Array.init 600 (fun i -> blocks.(i * 50))

(* It is likely to be given the address of one that looked just the same. *)
let[@inline never] reuse () =
  let first = address_of (Array.make 700 0) in
  Gc.full_major ();
  let rec again tries =
    let block = Array.make 700 0 in (* reused *)
    if address_of block = first || tries = 0 then block else again (tries - 1)
  in
  keep "reused" (again 200)

let () =
  Gc.set { (Gc.get ()) with max_overhead = 1_000_000 };
  reuse ();
  let before = scatter () in
  Gc.minor ();
  plain_cases ();
  primitive_cases ();
  report ();
  look_here ();
  Gc.minor ();
  report ();
  let after = scatter () in
  Gc.compact ();
  report ();
  look_here ();
  ignore (Sys.opaque_identity (before, after))
