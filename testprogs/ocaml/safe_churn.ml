(* safe_churn ROUNDS: builds and drops maps, with no system call. Prints a checksum and how many
   minor collections there were. *)
module Ints = Map.Make (Int)

let round seed =
  let map = ref Ints.empty in
  for i = 1 to 10_000 do
    map := Ints.add ((seed + i) * 7919 mod 10_007) [ i; seed ] !map
  done;
  Ints.fold (fun key items sum -> sum + key + List.length items) !map 0

let () =
  let sum = ref 0 in
  for seed = 1 to int_of_string Sys.argv.(1) do
    sum := !sum + round seed
  done;
  Printf.printf "%d %d\n" !sum (Gc.quick_stat ()).minor_collections
