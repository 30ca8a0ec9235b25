(* Lets a test program say where its objects are, and stop for the test to ask about them. *)
external look_here : unit -> unit = "look_here"
external address_of : 'a -> int = "address_of" [@@noalloc]
external pair_from_c : 'a -> 'a * 'a = "pair_from_c"
external hold_in_c : 'a -> 'b -> unit = "hold_in_c"
external hold_while : (unit -> 'a) -> (unit -> 'b) -> 'b = "hold_while"

let number = Sys.opaque_identity 7

let collections () =
  let stat = Gc.quick_stat () in
  stat.minor_collections + stat.major_collections + stat.compactions

(* A weak pointer follows an object without keeping it. *)
let followed = ref []

let follow name (block : 'a) =
  let pointer = Weak.create 1 in
  Weak.set pointer 0 (Some (Obj.repr block));
  followed := (name, pointer) :: !followed;
  Printf.printf "at %s %d %d\n" name (address_of block) (collections ());
  block

let report () =
  let addresses =
    List.rev_map
      (fun (name, pointer) -> (name, Option.fold ~none:0 ~some:address_of (Weak.get pointer 0)))
      !followed
  in
  let gc = collections () in
  List.iter (fun (name, address) -> Printf.printf "at %s %d %d\n" name address gc) addresses
