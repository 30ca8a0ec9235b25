(* safe_signals HOW COUNT: loops with no system call until a timer's handler has run COUNT times, or
   with a COUNT of 0 until SIGINT. HOW is what the loop allocates: small or large blocks. *)
let ticks = ref 0
let kept = ref [||]

let () =
  let size = if Sys.argv.(1) = "large" then 1000 else 4 in
  let wanted = int_of_string Sys.argv.(2) in
  Sys.catch_break true;
  Sys.set_signal Sys.sigalrm (Signal_handle (fun _ -> incr ticks));
  if wanted > 0 then
    ignore (Unix.setitimer ITIMER_REAL { it_interval = 0.003; it_value = 0.003 });
  let turns = ref 0 in
  try
    print_endline "looping";
    while wanted = 0 || !ticks < wanted do
      incr turns;
      kept := Array.make size !turns
    done;
    ignore (Unix.setitimer ITIMER_REAL { it_interval = 0.; it_value = 0. });
    Printf.printf "ticked after %d turns\n" !turns
  with Sys.Break -> Printf.printf "interrupted after %d turns\n" !turns
