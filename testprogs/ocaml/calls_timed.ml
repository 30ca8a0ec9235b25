(* The same work under different callers, in known shares: 1/2, 1/4, 1/8 and 1/8. *)

external burn : int -> int = "calls_burn"
external read_clock : int -> unit = "calls_read_clock"

let unit = int_of_string Sys.argv.(1)

let[@inline never] half () = burn (4 * unit) + 1

(* Under a deep recursion of two functions, which is slow to sample. *)
let rec ping n = if n = 0 then burn (2 * unit) + 1 else pong (n - 1) + 1
and pong n = ping n + 1
let[@inline never] quarter () = ping 300 + 1

(* Among system calls, at each of which the replay stops. *)
let[@inline never] noisy () =
  for _ = 1 to 10 do
    ignore (burn (unit / 10));
    read_clock 10
  done

let[@inline never] eighth () = burn unit + 1

let[@inline never] sorting () =
  List.length (List.sort compare (List.init 20_000 (fun i -> i * 7919 mod 10007))) + 1

let[@inline never] finished () = print_endline "finished"

let () =
  for _ = 1 to 50 do
    ignore (half () + quarter () + eighth ());
    noisy ()
  done;
  finished ();
  for _ = 1 to int_of_string Sys.argv.(2) do ignore (sorting ()) done
