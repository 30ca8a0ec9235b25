(* Threads and a signal handler that interrupt one another, and count their calls. *)

let[@inline never] leaf x = Sys.opaque_identity (x, x)
let[@inline never] relay f x = f x

let handled = ref 0
let[@inline never] handler _ = incr handled; ignore (leaf 0)

let[@inline never] work n = for i = 1 to n do ignore (relay leaf i) done

let () =
  let n = int_of_string Sys.argv.(1) in
  let every seconds =
    ignore (Unix.setitimer Unix.ITIMER_REAL { it_interval = seconds; it_value = seconds }) in
  Sys.set_signal Sys.sigalrm (Sys.Signal_handle handler);
  every 0.01;
  List.iter Thread.join (List.init 3 (fun _ -> Thread.create work n));
  every 0.;
  Sys.set_signal Sys.sigalrm Sys.Signal_ignore;
  Printf.printf "%d\n" !handled
